name: takeover
runtime:
  name: python
  options:
    virtualenv: venv
plugins:
  providers:
    - name: files
      path: bin
