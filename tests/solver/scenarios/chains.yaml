recipes:
  app: |
    depends_on("bystander")
    depends_on("left1")
    depends_on("right1")
  bystander: depends_on("shared")
  left1: depends_on("left2")
  left2: depends_on("left3")
  left3: depends_on("left4")
  left4: depends_on("left5")
  left5: depends_on("shared@1", reason="its API changed")
  right1: depends_on("right2")
  right2: depends_on("right3")
  right3: depends_on("right4")
  right4: depends_on("right5")
  right5: depends_on("shared@2")
  shared: |
    version("2.0")
    version("1.0")
cases:
  disjoint versions five levels down:
    request: app
    fails:
    - needs left1 > left2 > left3 > left4 > left5
    - needs right1 > right2 > right3 > right4 > right5
    - "left5 needs shared@1: its API changed"
    - right5 needs shared@2
    - app/package.py:4
    - app/package.py:5
    - left3/package.py:3
    - left5/package.py:3
    - right5/package.py:3
    omits: [bystander]
  a short chain is told step by step:
    {request: left4 ^shared@2, fails: [left4 needs left5], try: left4 ^shared@1}
  roots that cannot share: {request: left5 right5, fails: [given together], try: left5}
