"""The floor: a one-query view behind the product's server and middleware. Only the benchmark mounts it."""
