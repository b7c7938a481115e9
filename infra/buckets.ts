import { Duration, RemovalPolicy, Validations } from "aws-cdk-lib";
import {
  BlockPublicAccess,
  Bucket,
  BucketEncryption,
  type BucketProps,
  type CfnBucket,
  type IBucket,
} from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import type { MapReduceProps } from "./props.ts";

export interface Buckets {
  readonly input: IBucket;
  readonly work: IBucket;
  readonly output: IBucket;
}

/** How long a failed run can be resumed, and how long the cache keeps an entry that no run uses. */
const WORK_LIFETIME = Duration.days(15);

/** The buckets given in the props, and new ones for the rest. */
export function provideBuckets(scope: Construct, props: MapReduceProps): Buckets {
  const create = (id: string, particular: BucketProps): Bucket => {
    const bucket = new Bucket(scope, id, {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      enforceSSL: true,
      ...(props.encryptionKey
        ? { encryption: BucketEncryption.KMS, encryptionKey: props.encryptionKey, bucketKeyEnabled: true }
        : { encryption: BucketEncryption.S3_MANAGED }),
      // CloudFormation cannot delete a bucket that holds objects, so even the work bucket stays; it empties itself.
      // Only a first deployment that fails takes its buckets with it.
      removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
      ...particular,
    });
    Validations.of(bucket).acknowledge({
      id: "AwsSolutions-S1",
      reason: "Access logs would record every shuffle request. To have them, pass buckets of your own.",
    });
    return bucket;
  };

  const createInput = (): Bucket => {
    const bucket = create("Input", {
      // Versions tell two uploads of the same bytes apart, so that each makes a run.
      versioned: true,
      lifecycleRules: [
        {
          abortIncompleteMultipartUploadAfter: WORK_LIFETIME,
          noncurrentVersionExpiration: Duration.days(1),
          expiredObjectDeleteMarker: true,
        },
        { prefix: "_uploads/", expiration: WORK_LIFETIME },
      ],
    });
    // `eventBridgeEnabled` would do the same through a custom resource with a function and a role of its own.
    (bucket.node.defaultChild as CfnBucket).notificationConfiguration = {
      eventBridgeConfiguration: { eventBridgeEnabled: true },
    };
    return bucket;
  };

  // A failed run's staged parts are open uploads. They must outlast the records that name them.
  const abandoned = { abortIncompleteMultipartUploadAfter: WORK_LIFETIME.plus(Duration.days(2)) };
  props.inputBucket?.enableEventBridgeNotification();
  return {
    input: props.inputBucket ?? createInput(),
    work: props.workBucket ?? create("Work", { lifecycleRules: [{ expiration: WORK_LIFETIME, ...abandoned }] }),
    output: props.outputBucket ?? create("Output", { lifecycleRules: [abandoned] }),
  };
}
