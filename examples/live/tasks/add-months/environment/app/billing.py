def add_months(day, months):
    return day.replace(month=day.month + months)
