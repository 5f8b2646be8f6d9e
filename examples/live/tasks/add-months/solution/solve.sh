#!/bin/bash
cp /solution/billing.py /app/billing.py
