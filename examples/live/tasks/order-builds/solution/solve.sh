#!/bin/bash
cp /solution/builds.py /app/builds.py
