# The bundled model `handheld`. Its card says where each folder comes from.
classes: [phone, cigarette]
side_px: 256
image_px: 320
largest_px: 120
batch: 64
frozen: false
sets:
  - folder: smoking
    images: [images/train]
    labels: {cigarette: cigarette}
    absent: [phone]
    share: 1.8
    credit: Smoking person v3, Roboflow workspace my-projects-ztgl4
    licence: CC BY 4.0
  - folder: cigarettes
    images: [images]
    labels: {rokok: cigarette}
    absent: [phone]
    holdout: [smoking/images/val, smoking/images/test]
    share: 3.0
    credit: cigarettev6, Roboflow workspace rokok-jw5ic
    licence: CC BY 4.0
  - folder: phone
    images: [images/train]
    labels: {phone: phone}
    absent: [cigarette]
    share: 0.6
    credit: Smartphone images v1, Roboflow workspace algoconcept
    licence: CC BY 4.0
  - folder: phone_un2vt
    images: [train/images]
    labels: {Mobile_phone: phone}
    absent: [cigarette]
    holdout: [phone/images/val, phone/images/test]
    share: 1.4
    credit: dataset-un2vt (Open Images photographs), Roboflow workspace object-detection
    licence: CC BY 4.0
  - folder: Hard-Hat-Workers-1
    images: [train/images]
    absent: [phone, cigarette]
    share: 0.7
    credit: Hard Hat Workers, Northeastern University, China
    licence: CC0
  - folder: humanv2-openimages
    images: [train/images]
    absent: [phone, cigarette]
    widen: 1.3
    share: 1.2
    credit: Human Dataset v2 (Open Images photographs), Roboflow workspace human-v2
    licence: CC BY 4.0
