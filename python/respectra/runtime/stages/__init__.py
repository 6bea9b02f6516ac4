"""The stages that programs are built from. Each has a twin in cpp/math/stages."""
