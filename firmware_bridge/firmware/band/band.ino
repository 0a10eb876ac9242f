// A band for edge-ppg: a MAX30101, MAX30102 or MAX30105, and an MPU-6050 if one is on the same I2C bus.
// It sends red and IR at 100 Hz over USB, and with USE_BLE over Bluetooth too. See docs/build-a-band.md.

#ifndef USE_BLE
#define USE_BLE 0  // 1 needs the ArduinoBLE library and a board that it supports
#endif
#define SWAP_LEDS 0  // 1 for the breakouts that have red and IR the other way round

#include <Wire.h>
#if USE_BLE
#include <ArduinoBLE.h>
#endif

#include "packer.h"

const uint8_t LIGHT = 0x57, MOTION = 0x68;  // I2C addresses
const uint8_t FIFO_WRITE_AT = 0x04, FIFO_DATA = 0x07, FIFO_SETUP = 0x08, LIGHT_MODE = 0x09, LIGHT_SETUP = 0x0A;
const uint8_t FIRST_LED = 0x0C, SECOND_LED = 0x0D, PART_ID = 0xFF;
const uint8_t MOTION_FILTER = 0x1A, MOTION_RANGE = 0x1C, MOTION_DATA = 0x3B, MOTION_POWER = 0x6B, MOTION_ID = 0x75;
const uint8_t FIFO_SAMPLES = 32;

Packer packer;
int16_t mg[3];
uint8_t command[4];  // the last bytes received. ED 4C RED IR sets the LEDs, in steps of 0.2 mA

#if USE_BLE
const uint8_t BLE_PIECE_BYTES = 20;  // fits the smallest MTU
BLEService service("ed6e0001-7070-4b67-9d3c-5f1a8c2e6b40");
BLECharacteristic commands("ed6e0002-7070-4b67-9d3c-5f1a8c2e6b40", BLEWrite, sizeof command);
BLECharacteristic lightOnly("ed6e0003-7070-4b67-9d3c-5f1a8c2e6b40", BLENotify, BLE_PIECE_BYTES);
BLECharacteristic withMotion("ed6e0004-7070-4b67-9d3c-5f1a8c2e6b40", BLENotify, BLE_PIECE_BYTES);
#endif

void writeRegister(uint8_t chip, uint8_t address, uint8_t value) {
  Wire.beginTransmission(chip);
  Wire.write(address);
  Wire.write(value);
  Wire.endTransmission();
}

bool readRegisters(uint8_t chip, uint8_t address, uint8_t *values, uint8_t count) {
  Wire.beginTransmission(chip);
  Wire.write(address);
  if (Wire.endTransmission(false) != 0 || Wire.requestFrom(chip, count) != count) return false;
  for (uint8_t at = 0; at < count; at++) values[at] = Wire.read();
  return true;
}

void setLeds(uint8_t red, uint8_t ir) {
  writeRegister(LIGHT, FIRST_LED, SWAP_LEDS ? ir : red);
  writeRegister(LIGHT, SECOND_LED, SWAP_LEDS ? red : ir);
}

bool startLight() {
  uint8_t id;
  if (!readRegisters(LIGHT, PART_ID, &id, 1) || id != 0x15) return false;
  writeRegister(LIGHT, LIGHT_MODE, 0x40);  // reset
  delay(100);
  writeRegister(LIGHT, FIFO_SETUP, 0x40);   // average 4 samples; when full, drop new ones and count them
  writeRegister(LIGHT, LIGHT_SETUP, 0x6F);  // the widest range, 400 samples a second, 18 bits
  setLeds(36, 36);
  writeRegister(LIGHT, LIGHT_MODE, 0x03);  // red and IR
  return true;
}

bool startMotion() {
  uint8_t id;
  if (!readRegisters(MOTION, MOTION_ID, &id, 1)) return false;
  writeRegister(MOTION, MOTION_POWER, 0x00);   // wake
  writeRegister(MOTION, MOTION_FILTER, 0x03);  // 44 Hz
  writeRegister(MOTION, MOTION_RANGE, 0x10);   // 8 g, which is 4096 counts a g
  return true;
}

void readMotion() {
  uint8_t raw[6];
  if (!readRegisters(MOTION, MOTION_DATA, raw, sizeof raw)) return;
  for (uint8_t axis = 0; axis < 3; axis++) {
    int16_t counts = (int16_t)((uint16_t)raw[2 * axis] << 8 | raw[2 * axis + 1]);
    mg[axis] = (int32_t)counts * 1000 / 4096;
  }
}

uint32_t lightAt(const uint8_t *raw) { return (uint32_t)(raw[0] & 0x03) << 16 | (uint32_t)raw[1] << 8 | raw[2]; }

void takeCommandByte(uint8_t value) {
  memmove(command, command + 1, sizeof command - 1);
  command[sizeof command - 1] = value;
  if (command[0] == 0xED && command[1] == 0x4C) {
    setLeds(command[2], command[3]);
    memset(command, 0, sizeof command);
  }
}

void sendPacket(size_t size) {
#if USE_BLE
  BLECharacteristic &samples = packer.has_motion ? withMotion : lightOnly;
  if (samples.subscribed()) {  // a USB port that nobody reads can block, so it rests meanwhile
    for (size_t at = 0; at < size; at += BLE_PIECE_BYTES) {
      samples.writeValue(packer.packet + at, size - at < BLE_PIECE_BYTES ? size - at : BLE_PIECE_BYTES);
    }
    return;
  }
#endif
  Serial.write(packer.packet, size);
}

void setup() {
  Serial.begin(115200);
  Wire.begin();
  Wire.setClock(400000);
  while (!startLight()) {
    Serial.println("No MAX3010x answers: check SDA, SCL and power");
    delay(1000);
  }
  packer_init(&packer, startMotion());
#if USE_BLE
  if (!BLE.begin()) return;
  service.addCharacteristic(commands);
  service.addCharacteristic(packer.has_motion ? withMotion : lightOnly);
  BLE.addService(service);
  BLE.setAdvertisedService(service);
  BLE.setLocalName("edge-ppg");
  BLE.setDeviceName("edge-ppg");
  BLE.advertise();
#endif
}

void loop() {
  while (Serial.available()) takeCommandByte(Serial.read());
#if USE_BLE
  BLE.poll();
  if (commands.written()) {
    for (int at = 0; at < commands.valueLength(); at++) takeCommandByte(commands.value()[at]);
  }
#endif
  uint8_t fifo[3];  // where it writes, how many samples it dropped, and where it is read
  if (!readRegisters(LIGHT, FIFO_WRITE_AT, fifo, sizeof fifo)) return;
  uint8_t dropped = fifo[1];
  uint8_t waiting = dropped ? FIFO_SAMPLES : (uint8_t)(fifo[0] - fifo[2]) % FIFO_SAMPLES;
  if (waiting && packer.has_motion) readMotion();
  for (; waiting; waiting--) {
    uint8_t raw[6];
    if (!readRegisters(LIGHT, FIFO_DATA, raw, sizeof raw)) return packer_skip(&packer, 1);
    size_t size = packer_add(&packer, lightAt(raw + 3 * SWAP_LEDS), lightAt(raw + 3 * !SWAP_LEDS), mg);
    if (size) sendPacket(size);
  }
  if (dropped) packer_skip(&packer, dropped);
}
