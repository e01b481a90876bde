"""What compiled code is built from: decorators, a clock, random streams and vector instructions."""
