name: services
runtime:
  name: python
  options:
    virtualenv: venv
config:
  azure-native:location: westeurope
