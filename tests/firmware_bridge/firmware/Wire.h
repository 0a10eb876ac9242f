// A board for the sketch to run on, with the two chips' registers as their data sheets give them.
// Each line of standard input is one sample: red, IR, x, y and z in counts, and whether loop() runs after it.
// Standard output is the serial port, and the arguments are the bytes that the host has sent.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>

void setup();
void loop();
void delay(int) {}

struct {
  std::deque<int> input;
  void begin(long) {}
  int available() { return input.size(); }
  int read() { int value = input.front(); input.pop_front(); return value; }
  void write(const uint8_t *data, size_t size) { fwrite(data, 1, size, stdout); }
  void println(const char *text) { fputs(text, stderr); exit(1); }
} Serial;

struct {
  uint8_t light[256], motion[256], chip, address;
  std::deque<uint8_t> fifo;
  bool addressed;
  uint8_t *registers() { return chip == 0x57 ? light : motion; }
  void begin() { light[0xFF] = 0x15; }
  void setClock(long) {}
  void beginTransmission(uint8_t to) { chip = to; addressed = false; }
  void write(uint8_t value) { (addressed ? registers()[address++] : address) = value; addressed = true; }
  int endTransmission(bool = true) { return chip == 0x57 || (chip == 0x68 && HAS_MOTION) ? 0 : 2; }
  uint8_t requestFrom(uint8_t, uint8_t count) { return count; }
  int read() {
    if (chip != 0x57 || address != 0x07) return registers()[address++];
    int value = fifo.at(0);
    fifo.pop_front();
    if (fifo.size() % 6 == 0) light[0x06] = (light[0x06] + 1) % 32, light[0x05] = 0;
    return value;
  }
  void sample(const long *values) {
    for (int axis = 0; axis < 3; axis++) motion[0x3B + 2 * axis] = values[2 + axis] >> 8, motion[0x3C + 2 * axis] = values[2 + axis];
    if (light[0x09] != 0x03) return;
    if (fifo.size() == 32 * 6) return void(light[0x05] += light[0x05] < 31);
    for (int led = 0; led < 2; led++) {
      long counts = values[led] * light[0x0C + led] / 36 | 0xFC0000;  // the top six bits mean nothing
      for (int shift = 16; shift >= 0; shift -= 8) fifo.push_back(counts >> shift);
    }
    light[0x04] = (light[0x04] + 1) % 32;
  }
} Wire;

int main(int count, char **arguments) {
  for (int at = 1; at < count; at++) Serial.input.push_back(atoi(arguments[at]));
  setup();
  loop();
  for (long v[6]; scanf("%ld %ld %ld %ld %ld %ld", v, v + 1, v + 2, v + 3, v + 4, v + 5) == 6;) {
    Wire.sample(v);
    if (v[5]) loop();
  }
}
