name: fargate
description: A Fargate service behind a load balancer
runtime: rust
config:
  aws:region:
    value: us-east-1
