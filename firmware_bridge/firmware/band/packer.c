#include "packer.h"

enum { HEADER_BYTES = 5 };

static uint8_t *put(uint8_t *at, uint32_t value, uint8_t bytes) {
    for (; bytes; bytes--, value >>= 8) *at++ = (uint8_t)value;
    return at;
}

static uint16_t crc16(const uint8_t *at, const uint8_t *end) {
    uint16_t crc = 0xFFFF;
    for (; at < end; at++) {
        crc ^= (uint16_t)((uint16_t)*at << 8);
        for (uint8_t bit = 0; bit < 8; bit++) crc = (uint16_t)((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0));
    }
    return crc;
}

void packer_init(Packer *packer, bool has_motion) {
    packer->packet[0] = 0xED;
    packer->packet[1] = 0x6E;
    packer->packet[2] = has_motion ? 2 : 1;
    packer->records = 0;
    packer->counter = 0;
    packer->has_motion = has_motion;
}

size_t packer_add(Packer *packer, uint32_t red, uint32_t ir, const int16_t mg[3]) {
    uint8_t *at = packer->packet + HEADER_BYTES + packer->records * (packer->has_motion ? 12 : 6);
    at = put(put(at, red, 3), ir, 3);
    for (uint8_t axis = 0; packer->has_motion && axis < 3; axis++) at = put(at, (uint16_t)mg[axis], 2);
    if (++packer->records < PACKER_RECORDS) return 0;
    packer->records = 0;
    put(packer->packet + 3, packer->counter++, 2);
    return (size_t)(put(at, crc16(packer->packet, at), 2) - packer->packet);
}

void packer_skip(Packer *packer, uint16_t samples) {
    /* The counter tells only whole packets, so the one begun is given up, and the gap is rounded. */
    uint16_t packets = (uint16_t)(((uint32_t)samples + packer->records + PACKER_RECORDS / 2) / PACKER_RECORDS);
    packer->counter = (uint16_t)(packer->counter + (packets ? packets : 1));
    packer->records = 0;
}
