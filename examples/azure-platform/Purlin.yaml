# Settings that every project sees, unless its own stack file says otherwise.
config:
  azure-native:location: westus2

# `needs` is optional: a stack reference implies it.
projects:
  - path: website
    onSuccess: echo "The site's files are in $PURLIN_OUTPUT_accountName"
  - path: database
    needs: [network]
  - path: network
