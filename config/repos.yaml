# Repositories of recipes. Those of later layers go ahead of the shipped one, unless they are
# written as {path: FOLDER, last: true}.
repos:
- $hpcpkg/repo
