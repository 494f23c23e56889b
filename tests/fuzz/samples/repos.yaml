repos:
- /project/recipes
- path: /project/more
  last: true
- git: https://example.org/recipes
  destination: /project/clone
  paths: [one, two]
