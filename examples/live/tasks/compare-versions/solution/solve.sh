#!/bin/bash
cp /solution/versions.py /app/versions.py
