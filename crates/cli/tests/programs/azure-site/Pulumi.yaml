name: site
runtime:
  name: python
  options:
    virtualenv: venv
