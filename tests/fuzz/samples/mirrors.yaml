mirrors:
  project: /project/mirror
  site:
    url: https://mirror.example.org/hpc
    source: true
    binary: false
  local: file://$root/mirror
