"""From a kernel's PTX to the rows that the machine runs. `program.translate` lists the steps."""
