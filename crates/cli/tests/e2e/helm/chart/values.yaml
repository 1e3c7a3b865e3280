replicas: 1
password: none
probe: {path: /}
