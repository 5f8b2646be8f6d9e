#!/bin/bash
cp /solution/bills.py /app/bills.py
