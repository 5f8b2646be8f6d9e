#!/bin/bash
cp /solution/cache.py /app/cache.py
