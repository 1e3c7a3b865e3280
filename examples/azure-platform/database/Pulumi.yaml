name: database
description: The platform's SQL server
runtime: yaml
config:
  adminLogin: {type: string, default: operator, description: Name of the server's administrator}
  adminPassword: {type: string, secret: true, description: Password of the server's administrator}
  auditDays: {type: integer, default: 30, description: Days for which audit records are wanted}

resources:
  network:
    type: pulumi:pulumi:StackReference
    properties:
      name: ${pulumi.organization}/network/${pulumi.stack}
  orders:
    type: azure-native:sql:Server
    properties:
      resourceGroupName: ${network.outputs.groupName}
      administratorLogin: ${adminLogin}
      administratorLoginPassword: ${adminPassword}
      tags:
        audit: ${auditDays} days

outputs:
  serverName: ${orders.name}
