name: fargate-ts
description: A Fargate service behind a load balancer
runtime: nodejs
config:
  aws:region:
    value: us-east-1
