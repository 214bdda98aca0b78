# The bundled model `scene`. Its card says where each folder comes from.
classes: [fire, car, truck, bus, bicycle, motorcycle, tricycle, forklift]
image_px: 448
largest_px: 200
batch: 128
frozen: false
sets:
  - folder: trafic_data
    images: [train/images]
    labels:
      {car: car, suv: car, taxi: car, policecar: car, minivan: car, van: car, ambulance: car,
      truck: truck, pickup: truck, garbagevan: truck, army vehicle: truck, bus: bus, minibus: bus,
      bicycle: bicycle, motorbike: motorcycle, scooter: motorcycle, rickshaw: tricycle,
      auto rickshaw: tricycle, three wheelers -CNG-: tricycle}
    absent: [fire, forklift]
    share: 2.2
    credit: Road Vehicle Images, Kaggle user ashfakyeafi
    licence: DbCL 1.0
  - folder: Highway-Object-Detection-40
    images: [train/images]
    labels: {car: car, truck: truck, bus: bus, motorbike: motorcycle}
    teacher: [bicycle]
    absent: [fire, forklift, tricycle]
    share: 1.3
    credit: Highway Object Detection v40, Roboflow workspace universitas-tidar
    licence: CC BY 4.0
  - folder: nepali
    images: [train/images]
    labels:
      {car: car, SUV: car, taxi: car, police_vehicle: car, van: car, ambulance: car, truck: truck,
      mini_truck: truck, transport_vehicle: truck, bus: bus, school_bus: bus, micro_bus: bus,
      bike: motorcycle, scooter: motorcycle, auto_rickshaw: tricycle, e-rickshaw: tricycle,
      tempo: tricycle}
    teacher: [bicycle]
    absent: [fire, forklift]
    share: 0.7
    credit: Nepali Vehicle Annotation v2, Roboflow workspace ai-protocol
    licence: CC BY 4.0
  - folder: veh_topview
    images: [train/images]
    labels: {Vehicle: car}
    absent: [fire, forklift, tricycle]
    share: 0.25
    credit: vehicle_detection_yolov8 v3, Roboflow workspace farzad
    licence: CC BY 4.0
  - folder: forklift_data
    images: [images/train]
    labels: {forklift: forklift}
    absent: [fire, bus, tricycle, motorcycle, bicycle]
    share: 0.5
    credit: Forklift v5, Roboflow
    licence: CC BY 4.0
  - folder: fire
    images: [images/train]
    labels: {fire: fire}
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [forklift, tricycle]
    share: 2.2
    credit: continuous_fire v6, Flame hunter v1 and Safety Helmet Dataset, Roboflow workspaces -jwzpw, samp-lebsj and dataperson
    licence: CC BY 4.0
  - folder: fire_smoke_cctv
    images: [images/train]
    labels: {fire: fire}
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [forklift, tricycle]
    share: 0.3
    credit: fire v8, Roboflow workspace custom-thxhn
    licence: CC BY 4.0
  - folder: fire_indoor
    images: [train/images]
    labels: {fire: fire}
    absent: [forklift, tricycle, bus, truck]
    holdout: [fire/images/val, fire/images/test, fire_smoke_cctv/images/test, dolls_house]
    share: 1.3
    credit: Fire Dataset for YOLOv8 v10, Roboflow workspace aj-garcia-736tc
    licence: CC BY 4.0
  - folder: Hard-Hat-Workers-1
    images: [train/images]
    absent: [fire, tricycle, bus, motorcycle, bicycle]
    share: 0.9
    credit: Hard Hat Workers, Northeastern University, China
    licence: CC0
  - folder: humanv2-openimages
    images: [train/images]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    widen: 1.3
    share: 1.1
    credit: Human Dataset v2 (Open Images photographs), Roboflow workspace human-v2
    licence: CC BY 4.0
  - folder: humanv2-crosswalk
    images: [train/images]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    widen: 1.4
    share: 0.3
    credit: Human Dataset v2 (street crossings), Roboflow workspace human-v2
    licence: CC BY 4.0
  - folder: riders
    images: [images/train]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    share: 0.3
    credit: Helmet Detection, Kaggle user andrewmvd
    licence: CC0
  - folder: backgrounds
    images: [train/images]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    share: 0.3
    credit: cigarettev6 (pictures without a box), Roboflow workspace rokok-jw5ic
    licence: CC BY 4.0
  - folder: Capston2-11
    images: [train/images]
    absent: [fire, forklift, tricycle]
    widen: 1.3
    share: 0.2
    credit: Capston2 v11, Roboflow user siwookim
    licence: CC BY 4.0
  - folder: cigarettes
    images: [images]
    absent: [fire, forklift, tricycle]
    share: 0.2
    credit: cigarettev6, Roboflow workspace rokok-jw5ic
    licence: CC BY 4.0
  - folder: phone_un2vt
    images: [train/images]
    absent: [fire, car, truck, bus, bicycle, motorcycle, tricycle, forklift]
    share: 0.3
    credit: dataset-un2vt (Open Images photographs), Roboflow workspace object-detection
    licence: CC BY 4.0
  - folder: fire_hot
    images: [train/images]
    labels: {fire: fire}
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [forklift, tricycle]
    holdout: [fire/images/val, fire/images/test, fire_smoke_cctv/images/test, dolls_house]
    share: 0.6
    credit: hot-fire v9, Roboflow workspace hot-fire
    licence: Public Domain
  - folder: cones_fs
    images: [train/images]
    decoys: [cone_orange, cone_yellow]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    share: 0.25
    credit: Formula Student Cones v1, Roboflow workspace workspaceendeavor360
    licence: CC BY 4.0
  - folder: cones_street
    images: [train/images]
    decoys: [cone]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    share: 0.35
    credit: traffic cones v1, Roboflow workspace fatimas-workspace
    licence: CC BY 4.0
  - folder: cones_yellow
    images: [train/images]
    decoys: [cone]
    absent: [fire, car, truck, bus, bicycle, motorcycle, tricycle, forklift]
    widen: 1.7
    share: 0.3
    credit: conesandcubes v1, Roboflow workspace trigon5990
    licence: CC BY 4.0
  - folder: site_rf100
    images: [train/images]
    decoys: [vest]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, tricycle]
    share: 0.5
    credit: construction-safety v2, Roboflow 100
    licence: CC BY 4.0
  - folder: signals
    images: [train/images]
    decoys: [traffic_light, sign]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    share: 0.4
    credit: Self-Driving Cars v6, Roboflow workspace selfdriving-car-qtywx
    licence: CC BY 4.0
  - folder: sunsets
    images: [train/images]
    absent: [fire, car, truck, bus, bicycle, motorcycle, tricycle, forklift]
    share: 0.15
    credit: Multi-class Weather Dataset, Gbeminiyi Ajayi
    licence: CC BY 4.0
  - folder: lamps
    images: [train/images]
    teacher: [car, truck, bus, bicycle, motorcycle]
    absent: [fire, forklift, tricycle]
    share: 0.12
    credit: fire_smoke_detection v12 (pictures without a box), Roboflow workspace fireandsmoke-gjn7t
    licence: CC BY 4.0
  - folder: lights
    images: [train/images]
    decoys: [light]
    absent: [fire]
    share: 0.12
    credit: fire-detection v1 (pictures of lights), Roboflow workspace leilamegdiche
    licence: Public Domain
