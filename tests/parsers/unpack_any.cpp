// Gives the tests the generated unpacker, for any pack in place of an embedded one.
#include "unpack.inc"

const unsigned char* const unused_fatbin_pack = nullptr;
const size_t unused_fatbin_pack_size = 0;

extern "C" void* unpack_any(const char* pack, size_t pack_size, int sm, size_t* size) {
  return fatbin_unpack(reinterpret_cast<const unsigned char*>(pack), pack_size, sm, size);
}
