#!/bin/bash
cp /solution/fields.py /app/fields.py
