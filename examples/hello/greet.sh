#!/bin/sh
# Reads one file of the repository and writes another.
echo "Hello, $(cat name.txt), from container $(hostname)" >greeting.txt
