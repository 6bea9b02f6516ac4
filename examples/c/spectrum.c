/* Prints the spectrum of one 8-bit colour: spectrum MODEL RED GREEN BLUE */
#include <respectra/respectra.h>
#include <stdio.h>
#include <stdlib.h>

static respectra_status print_spectrum(const respectra_model* model, const uint8_t rgb[3]) {
  const int bands = respectra_bands(model);
  const double* wavelengths = respectra_wavelengths(model);
  float* values = malloc(bands * sizeof *values);

  const respectra_image pixel = respectra_packed(rgb, RESPECTRA_UINT8, 1, 1, 3);
  const respectra_image spectrum = respectra_packed(values, RESPECTRA_FLOAT32, 1, 1, bands);
  const respectra_status status = respectra_predict(model, &pixel, &spectrum, NULL);

  for (int band = 0; status == RESPECTRA_OK && band < bands; ++band) {
    printf("%g %.9g\n", wavelengths ? wavelengths[band] : band, values[band]);
  }
  free(values);
  return status;
}

int main(int count, char** arguments) {
  if (count != 5) {
    fprintf(stderr, "usage: spectrum MODEL RED GREEN BLUE\n");
    return 2;
  }
  const uint8_t rgb[3] = {atoi(arguments[2]), atoi(arguments[3]), atoi(arguments[4])};

  respectra_model* model;
  respectra_status status = respectra_load(arguments[1], &model);
  if (status == RESPECTRA_OK) status = print_spectrum(model, rgb);
  if (status != RESPECTRA_OK) fprintf(stderr, "%s\n", respectra_last_error());
  respectra_free(model);
  return status != RESPECTRA_OK;
}
