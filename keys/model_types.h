// The kinds of value that describe a model.
#ifndef HOGPEN_KEYS_MODEL_TYPES_H_
#define HOGPEN_KEYS_MODEL_TYPES_H_

#include "keys/config_types.h"

namespace hogpen {

ValueType<ModelSetting> ModelLayers();
ValueType<EncoderSettings> Encoders();

}  // namespace hogpen

#endif  // HOGPEN_KEYS_MODEL_TYPES_H_
