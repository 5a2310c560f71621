"""Host code in Python. It only translates its calls into the device's."""
