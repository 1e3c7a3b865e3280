name: demo
runtime: java
