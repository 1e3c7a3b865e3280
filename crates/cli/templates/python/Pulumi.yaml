name: template
description: A storage account on Azure, in Python
runtime:
  name: python
  options:
    virtualenv: venv
config:
  azure-native:location: westus2
