#!/bin/bash
cp /solution/batches.py /app/batches.py
