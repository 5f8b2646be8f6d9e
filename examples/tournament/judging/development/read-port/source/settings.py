def port(settings):
    return settings["port"]
