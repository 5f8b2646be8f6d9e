#!/bin/bash
cp /solution/uploads.py /app/uploads.py
