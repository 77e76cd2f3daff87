target_sources(edgert PRIVATE
  backend.cpp
  connection.cpp
  descriptors.cpp
  device_preprocessing.cpp
  dongle.cpp
  input_layout.cpp
  library.cpp
  loaded_model.cpp
  nef_file.cpp
  output_order.cpp
  ports.cpp
)
