/* Gets the stream of an image out of its frame, and the image out of its stream. */
#ifndef FATBIN_RUNTIME_PACK_STREAMS_H
#define FATBIN_RUNTIME_PACK_STREAMS_H

#include "pack_cubin.h"
#include "pack_directory.h"
#include "pack_ptx.h"

#define FATBIN_BAD_STREAM "damaged: a stream of the solid pack does not make up its image"

/* Only the tool reads version 1, and converts it for a program. */
#ifdef FATBIN_VERSION1_HEADER
#include FATBIN_VERSION1_HEADER
#endif

/* The prefix of a frame is that of its base, the base's stream, and its leader's stream. So a
 * chain of images lies in one buffer, and the next image keeps what it shares of that. */
struct fatbin_chain {
  unsigned char* bytes;
  size_t capacity;
  size_t length;
  uint32_t images[FATBIN_DEEPEST_CHAIN + 1];
  size_t ends[FATBIN_DEEPEST_CHAIN + 1];
};

/* The memory of one call. It starts as zeros. */
struct fatbin_work {
  ZSTD_DCtx* context;
  unsigned char* templates;
  /* One for the images, and one for each level of leaders. */
  struct fatbin_chain chains[FATBIN_DEEPEST_LEADERS + 1];
};

static void fatbin_end_work(struct fatbin_work* work) {
  size_t level;
  for (level = 0; level <= FATBIN_DEEPEST_LEADERS; ++level) {
    free(work->chains[level].bytes);
  }
  free(work->templates);
  ZSTD_freeDCtx(work->context);
}

static inline size_t fatbin_stream_size(const struct fatbin2_pack* pack, uint32_t index) {
  return index != FATBIN_NONE ? (size_t)pack->records[index].frame.decoded_size : 0;
}

static int fatbin_reserve(struct fatbin_chain* chain, uint64_t size) {
  void* larger;
  if (size < chain->capacity) {
    return 1;
  }
  larger = size < SIZE_MAX ? realloc(chain->bytes, (size_t)size + 1) : NULL;
  if (larger != NULL) {
    chain->bytes = (unsigned char*)larger;
    chain->capacity = (size_t)size + 1;
  }
  return larger != NULL;
}

/* The result lasts until the next call for that level. It is null on failure. */
static const unsigned char* fatbin_stream(const struct fatbin2_pack* pack, struct fatbin_work* work,
                                          uint32_t index, size_t level) {
  struct fatbin_chain* chain = work->chains + level;
  uint32_t path[FATBIN_DEEPEST_CHAIN + 1];
  size_t length = 0;
  uint64_t size = 0;
  size_t link;
  uint32_t at;
  for (at = index; at != FATBIN_NONE; at = pack->records[at].base) {
    path[length++] = at;
    size +=
        (uint64_t)fatbin_stream_size(pack, at) + fatbin_stream_size(pack, pack->records[at].leader);
  }
  if (!fatbin_reserve(chain, size)) {
    return NULL;
  }
  for (link = 0; link < length; ++link) {
    const uint32_t image = path[length - 1 - link];
    const struct fatbin_record* record = pack->records + image;
    size_t end = link != 0 ? chain->ends[link - 1] : 0;
    size_t prefix;
    if (link < chain->length && chain->images[link] == image) {
      continue;
    }
    chain->length = link;
    if (record->leader != FATBIN_NONE) {
      const unsigned char* leader = fatbin_stream(pack, work, record->leader, level + 1);
      if (leader == NULL) {
        return NULL;
      }
      memcpy(chain->bytes + end, leader, fatbin_stream_size(pack, record->leader));
      end += fatbin_stream_size(pack, record->leader);
    }
    prefix = pack->version == 1 ? fatbin_stream_size(pack, record->base) : end;
    if (ZSTD_isError(ZSTD_DCtx_refPrefix(work->context, chain->bytes + end - prefix, prefix)) ||
        ZSTD_decompressDCtx(work->context, chain->bytes + end, fatbin_stream_size(pack, image),
                            record->frame.bytes,
                            (size_t)record->frame.size) != record->frame.decoded_size) {
      return NULL;
    }
    chain->images[link] = image;
    chain->ends[link] = end + fatbin_stream_size(pack, image);
    chain->length = link + 1;
  }
  return length != 0 ? chain->bytes + chain->ends[length - 1] - fatbin_stream_size(pack, index)
                     : NULL;
}

/* A stream has its kind, the sizes of its parts, and the parts. */
static int fatbin_join(const struct fatbin2_pack* pack, struct fatbin_work* work,
                       struct fatbin_reader stream, unsigned char* out, size_t size) {
  const unsigned kind = fatbin_byte(&stream);
  const size_t count =
      kind == FATBIN_CUBIN_STREAM ? (size_t)FATBIN_CUBIN_PARTS : (size_t)FATBIN_PTX_PARTS;
  struct fatbin_reader parts[FATBIN_CUBIN_PARTS];
  uint64_t sizes[FATBIN_CUBIN_PARTS];
  size_t part;
  int sound;
  if (kind != FATBIN_CUBIN_STREAM && kind != FATBIN_PTX_STREAM) {
    return kind == FATBIN_PLAIN_STREAM && stream.left == size && fatbin_copy(&stream, out, size);
  }
  for (part = 0; part < count; ++part) {
    sizes[part] = fatbin_number(&stream);
  }
  for (part = 0; part < count; ++part) {
    parts[part] = fatbin_reader_of(fatbin_take(&stream, sizes[part]), (size_t)sizes[part]);
  }
  if (stream.overrun) {
    return 0;
  }
  if (kind == FATBIN_CUBIN_STREAM) {
    sound = fatbin_join_cubin(parts, pack->shapes, out, size);
  } else {
    work->templates =
        work->templates != NULL ? work->templates : fatbin_inflate_table(pack->templates);
    sound = work->templates != NULL &&
            fatbin_join_ptx(parts,
                            fatbin_reader_of(work->templates, (size_t)pack->templates.decoded_size),
                            out, size);
  }
  for (part = 0; part < count; ++part) {
    sound = sound && parts[part].left == 0 && !parts[part].overrun;
  }
  return sound;
}

static const char* fatbin_decode(const struct fatbin2_pack* pack, struct fatbin_work* work,
                                 uint32_t index, unsigned char* out) {
  const size_t size = (size_t)pack->records[index].size;
  const unsigned char* bytes;
  struct fatbin_reader stream;
  if (work->context == NULL) {
    work->context = ZSTD_createDCtx();
  }
  if (work->context == NULL) {
    return FATBIN_NO_MEMORY;
  }
  bytes = fatbin_stream(pack, work, index, 0);
  if (bytes == NULL) {
    return "damaged: a frame of the solid pack does not decode, or memory has run out";
  }
  stream = fatbin_reader_of(bytes, fatbin_stream_size(pack, index));
#ifdef FATBIN_VERSION1_HEADER
  if (pack->version == 1) {
    return fatbin_v1_join(stream, out, size) ? NULL : FATBIN_BAD_STREAM;
  }
#endif
  return fatbin_join(pack, work, stream, out, size) ? NULL : FATBIN_BAD_STREAM;
}

#endif
