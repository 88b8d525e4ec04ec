name: zero-memory
version: 1.0.0
description: One memory for every coding agent you use
kind: standalone
