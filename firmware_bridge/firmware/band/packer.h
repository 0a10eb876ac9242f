/* Packs samples for edge-ppg. Plain C99: no heap, no library and no hardware.
 *
 * A packet is little-endian, and may be split anywhere on its way:
 *   ED 6E, kind (1: light; 2: light and motion), counter u16, 10 records, CRC-16/CCITT-FALSE of all before it.
 * A record is red u24 and IR u24, and with motion x, y and z as i16 in mg.
 * max3010x.toml and max3010x-motion.toml in firmware_bridge/protocols describe the same.
 */
#ifndef PACKER_H
#define PACKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PACKER_RECORDS = 10, PACKER_MAX_BYTES = 5 + 12 * PACKER_RECORDS + 2 };

typedef struct {
    uint8_t packet[PACKER_MAX_BYTES];
    uint8_t records;
    uint16_t counter;
    bool has_motion;
} Packer;

void packer_init(Packer *packer, bool has_motion);

/* Returns 0, or the size of the packet that is now whole in packer->packet. Without motion, mg is not read. */
size_t packer_add(Packer *packer, uint32_t red, uint32_t ir, const int16_t mg[3]);

/* Call when samples were lost, so that the host sees a gap and does not join the signal across it. */
void packer_skip(Packer *packer, uint16_t samples);

#ifdef __cplusplus
}
#endif
#endif
