# Repositories of recipes. Those that the site or the user adds go ahead of the shipped one, unless
# they are written as {path: FOLDER, last: true}.
repos:
- $hpcpkg/repo
