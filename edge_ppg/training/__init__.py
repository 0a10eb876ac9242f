"""Networks, data and recipes. Never imported on the device."""
