/* The C interface of respectra: spectra from pixels, by a model written with `respectra.export`.
 *
 * Every function may be called from any thread, and threads may share a model. Nothing throws,
 * prints or leaves a thread running. Within one API version, functions and status codes are only
 * ever added.
 */
#ifndef RESPECTRA_RESPECTRA_H
#define RESPECTRA_RESPECTRA_H

#include <stddef.h>
#include <stdint.h>

#define RESPECTRA_API_VERSION 1

#if !defined(_WIN32)
#define RESPECTRA_API __attribute__((visibility("default")))
#elif defined(RESPECTRA_BUILDING)
#define RESPECTRA_API __declspec(dllexport)
#else
#define RESPECTRA_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum respectra_status {
  RESPECTRA_OK = 0,
  /* A null pointer, an unknown constant, or a number out of range. */
  RESPECTRA_INVALID_ARGUMENT = 1,
  /* The images do not match each other, or the model's channels and bands. */
  RESPECTRA_WRONG_SHAPE = 2,
  /* The spectra would overwrite the pixels. */
  RESPECTRA_OVERLAP = 3,
  /* Integer pixels need an encoding, unless the model takes sRGB. */
  RESPECTRA_NEEDS_ENCODING = 4,
  /* The model needs the image's level. */
  RESPECTRA_NEEDS_LEVEL = 5,
  RESPECTRA_UNREADABLE_FILE = 6,
  /* The bytes are not an exported model, or have been cut short or changed. */
  RESPECTRA_DAMAGED_MODEL = 7,
  /* The model is in a format that this release does not read. */
  RESPECTRA_UNSUPPORTED_MODEL = 8,
  RESPECTRA_OUT_OF_MEMORY = 9,
  RESPECTRA_INTERNAL_ERROR = 10
} respectra_status;

/* Element types. Integers are scaled by their maximum, and are for pixels only. */
enum {
  RESPECTRA_UINT8 = 1,
  RESPECTRA_UINT16 = 2,
  RESPECTRA_FLOAT16 = 3,
  RESPECTRA_FLOAT32 = 4,
  RESPECTRA_FLOAT64 = 5
};

/* Encodings. By default floats are linear light, and an sRGB model takes integers as sRGB. */
enum { RESPECTRA_DEFAULT_ENCODING = 0, RESPECTRA_LINEAR = 1, RESPECTRA_SRGB = 2 };

typedef struct respectra_model respectra_model;

/* A view of the caller's memory. `depth` counts the channels of pixels, or the bands of spectra.
 * Strides are in bytes and may be negative, so planar, padded, flipped and BGR images need no copy.
 */
typedef struct respectra_image {
  void* data;
  int32_t type;
  int64_t rows, columns, depth;
  int64_t row_stride, column_stride, depth_stride;
} respectra_image;

/* All zeros are the defaults. */
typedef struct respectra_options {
  /* 0 is the value of `respectra_thread_limit`. Small jobs stay on the calling thread. */
  int32_t threads;
  int32_t encoding;
  /* The brightness of the whole image, for a model that needs it. Other models ignore it. */
  float level;
} respectra_options;

/* The library's RESPECTRA_API_VERSION, which must be the one that you compiled against. */
RESPECTRA_API int respectra_api_version(void);
/* The release, such as "0.1.0". */
RESPECTRA_API const char* respectra_version(void);
/* The cause and remedy of this thread's latest failure. It lasts until the thread's next one. */
RESPECTRA_API const char* respectra_last_error(void);

/* On failure `*model` is null. The model keeps no pointer to `bytes`. */
RESPECTRA_API respectra_status respectra_load(const char* path, respectra_model** model);
RESPECTRA_API respectra_status respectra_load_bytes(const void* bytes, size_t size,
                                                    respectra_model** model);
RESPECTRA_API void respectra_free(respectra_model* model);

/* For a null model these give zero or null. Pointers last as long as the model. */
RESPECTRA_API int respectra_channels(const respectra_model* model);
RESPECTRA_API int respectra_bands(const respectra_model* model);
/* One for each band, in nanometres, or null if the model does not know them. */
RESPECTRA_API const double* respectra_wavelengths(const respectra_model* model);
/* "reflectance" or "radiance". */
RESPECTRA_API const char* respectra_quantity(const respectra_model* model);
RESPECTRA_API int respectra_takes_srgb(const respectra_model* model);
RESPECTRA_API int respectra_needs_level(const respectra_model* model);

/* A view of rows without padding, in which each pixel's values lie together. */
RESPECTRA_API respectra_image respectra_packed(const void* data, int32_t type, int64_t rows,
                                               int64_t columns, int64_t depth);

/* Fills `spectra`, with the same bits as Python's `predict`. `options` may be null. A pixel with
 * NaN or infinity gives NaN. The stretches of memory that the two images span must not overlap.
 */
RESPECTRA_API respectra_status respectra_predict(const respectra_model* model,
                                                 const respectra_image* pixels,
                                                 const respectra_image* spectra,
                                                 const respectra_options* options);

/* How many threads a call uses by default: the processors at hand, or OMP_NUM_THREADS if fewer. */
RESPECTRA_API int respectra_thread_limit(void);
/* Changes that for the whole process. 0 restores it. */
RESPECTRA_API void respectra_set_thread_limit(int threads);

/* Forces "baseline", "avx2" or "avx512" on the whole process. The default is the widest at hand. */
RESPECTRA_API respectra_status respectra_set_instruction_set(const char* name);

#ifdef __cplusplus
}
#endif

#endif
