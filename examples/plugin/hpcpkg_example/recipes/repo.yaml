repo: {namespace: example}
