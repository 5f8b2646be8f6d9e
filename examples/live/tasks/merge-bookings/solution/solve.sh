#!/bin/bash
cp /solution/bookings.py /app/bookings.py
