name: microsoft-clients
runtime:
  name: python
  options:
    virtualenv: venv
