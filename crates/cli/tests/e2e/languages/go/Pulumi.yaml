name: demo
runtime: go
