# The bundled model `people`. Its card says where each folder comes from.
classes: [person, helmet, head, fake_helmet, flame_hint]
image_px: 576
largest_px: 120
batch: 128
frozen: false
sets:
  - folder: Hard-Hat-Workers-1
    images: [train/images]
    labels: {helmet: helmet, head: head}
    teacher: [person]
    absent: [flame_hint]
    hats: true
    holdout: [hardhat_workers/images/val, hardhat_workers/images/test]
    share: 5
    credit: Hard Hat Workers, Northeastern University, China
    licence: CC0
  - folder: riders
    images: [images/train]
    labels: {rider_helmet: helmet, rider_no_helmet: head}
    teacher: [person]
    absent: [flame_hint]
    hats: true
    share: 1.0
    credit: Helmet Detection, Kaggle user andrewmvd
    licence: CC0
  - folder: riders_punmy
    images: [train/images]
    labels: {With-Helmet: helmet, Without Helmet: head}
    teacher: [person]
    absent: [flame_hint]
    share: 0.15
    credit: helmet-detection v5, Roboflow workspace hi-xnpr5
    licence: CC BY 4.0
  - folder: Capston2-11
    images: [train/images]
    labels: {person: person}
    absent: [flame_hint]
    bare_headed: true
    hats: true
    widen: 1.3
    share: 1.3
    credit: Capston2 v11, Roboflow user siwookim
    licence: CC BY 4.0
  - folder: humanv2-crosswalk
    images: [train/images]
    labels: {person: person}
    absent: [flame_hint]
    bare_headed: true
    widen: 1.4
    share: 1.1
    credit: Human Dataset v2 (street crossings), Roboflow workspace human-v2
    licence: CC BY 4.0
  - folder: humanv2-openimages
    images: [train/images]
    teacher: [person]
    absent: [flame_hint]
    hats: true
    widen: 1.3
    share: 2.4
    credit: Human Dataset v2 (Open Images photographs), Roboflow workspace human-v2
    licence: CC BY 4.0
  - folder: trafic_data
    images: [train/images]
    teacher: [person]
    absent: [flame_hint]
    share: 0.7
    credit: Road Vehicle Images, Kaggle user ashfakyeafi
    licence: DbCL 1.0
  - folder: nepali
    images: [train/images]
    teacher: [person]
    absent: [flame_hint]
    share: 0.3
    credit: Nepali Vehicle Annotation v2, Roboflow workspace ai-protocol
    licence: CC BY 4.0
  - folder: Highway-Object-Detection-40
    images: [train/images]
    labels: {person: person}
    absent: [flame_hint]
    share: 0.5
    credit: Highway Object Detection v40, Roboflow workspace universitas-tidar
    licence: CC BY 4.0
  - folder: forklift_data
    images: [images/train]
    labels: {person: person}
    absent: [flame_hint]
    share: 0.15
    credit: Forklift v5, Roboflow
    licence: CC BY 4.0
  - folder: fire
    images: [images/train]
    labels: {fire: flame_hint}
    teacher: [person]
    share: 0.5
    credit: continuous_fire v6, Flame hunter v1 and Safety Helmet Dataset, Roboflow workspaces -jwzpw, samp-lebsj and dataperson
    licence: CC BY 4.0
  - folder: smoking
    images: [images/train]
    teacher: [person]
    hats: true
    share: 0.15
    credit: Smoking person v3, Roboflow workspace my-projects-ztgl4
    licence: CC BY 4.0
  - folder: cigarettes
    images: [images]
    teacher: [person]
    absent: [flame_hint]
    hats: true
    share: 0.45
    credit: cigarettev6, Roboflow workspace rokok-jw5ic
    licence: CC BY 4.0
  - folder: phone_un2vt
    images: [train/images]
    teacher: [person]
    absent: [flame_hint]
    hats: true
    share: 0.3
    credit: dataset-un2vt (Open Images photographs), Roboflow workspace object-detection
    licence: CC BY 4.0
  - folder: backgrounds
    images: [train/images]
    teacher: [person]
    absent: [flame_hint]
    share: 0.3
    credit: cigarettev6 (pictures without a box), Roboflow workspace rokok-jw5ic
    licence: CC BY 4.0
  - folder: veh_topview
    images: [train/images]
    teacher: [person]
    absent: [flame_hint]
    share: 0.15
    credit: vehicle_detection_yolov8 v3, Roboflow workspace farzad
    licence: CC BY 4.0
  - folder: site_rf100
    images: [train/images]
    labels: {person: person}
    teacher: [person]
    absent: [flame_hint]
    holdout: [hardhat_workers/images/val, hardhat_workers/images/test]
    share: 0.8
    credit: construction-safety v2, Roboflow 100
    licence: CC BY 4.0
  - folder: fallen
    images: [train/images]
    labels: {fallen: person}
    teacher: [person]
    absent: [flame_hint]
    share: 0.9
    credit: Fall Detection, Roboflow Universe Projects
    licence: CC BY 4.0
  - folder: above
    images: [train/images]
    labels: {person: person}
    teacher: [person]
    absent: [flame_hint]
    widen: 1.4
    share: 0.25
    credit: yolov9human v5, Roboflow workspace human-dhfre
    licence: Public Domain
  - folder: thermal_hituav
    images: [train/images]
    labels: {person: person}
    absent: [flame_hint]
    share: 0.08
    credit: HIT-UAV, Suo, Wang, Zhang, Chen, Zhou and Shi
    licence: CC BY 4.0
  - folder: thermal_kth
    images: [train/images]
    labels: {person: person}
    widen: 1.3
    share: 0.04
    credit: thermal-human v1, Roboflow workspace toinonen-kth-se
    licence: CC BY 4.0
  - folder: fire_indoor
    images: [train/images]
    labels: {fire: flame_hint}
    holdout: [fire/images/val, fire/images/test, fire_smoke_cctv/images/test, dolls_house]
    share: 0.3
    credit: Fire Dataset for YOLOv8 v10, Roboflow workspace aj-garcia-736tc
    licence: CC BY 4.0
  - folder: fire_smoke_cctv
    images: [images/train]
    labels: {fire: flame_hint}
    teacher: [person]
    share: 0.08
    credit: fire v8, Roboflow workspace custom-thxhn
    licence: CC BY 4.0
  - folder: fire_hot
    images: [train/images]
    labels: {fire: flame_hint}
    teacher: [person]
    holdout: [fire/images/val, fire/images/test, fire_smoke_cctv/images/test, dolls_house]
    share: 0.15
    credit: hot-fire v9, Roboflow workspace hot-fire
    licence: Public Domain
  - folder: cones_street
    images: [train/images]
    decoys: [cone]
    teacher: [person]
    absent: [flame_hint]
    share: 0.15
    credit: traffic cones v1, Roboflow workspace fatimas-workspace
    licence: CC BY 4.0
  - folder: cones_fs
    images: [train/images]
    decoys: [cone_orange, cone_yellow]
    absent: [person, flame_hint] # The teacher takes its cones for people.
    share: 0.15
    credit: Formula Student Cones v1, Roboflow workspace workspaceendeavor360
    licence: CC BY 4.0
  - folder: signals
    images: [train/images]
    teacher: [person]
    absent: [flame_hint]
    share: 0.35
    credit: Self-Driving Cars v6, Roboflow workspace selfdriving-car-qtywx
    licence: CC BY 4.0
