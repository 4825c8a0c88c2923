"""The action space and features of options that command every unit at each step."""
