"""Everything that talks to Bluetooth, through bleak and BlueZ."""
