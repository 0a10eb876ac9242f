"""Virtual Bluetooth devices on a simulated wearer, and a stand-in for BlueZ that presents them."""
