name: tour
runtime: rust
